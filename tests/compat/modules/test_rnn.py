import numpy as np
import pytest
from numpy.testing import assert_equal

import workbench as wb
from support.modules import values

SENTENCES = [[1, 2], [2], [3, 1, 2], [1, 1, 3, 2]] * 2


def sym_gen_for(cell):
    def sym_gen(length):
        words = wb.sym.Embedding(wb.sym.Variable("data"), input_dim=4, output_dim=3)
        outputs, _ = cell.unroll(length, words, merge_outputs=True)
        scores = wb.sym.FullyConnected(outputs, num_hidden=4, flatten=False)
        loss = wb.sym.SoftmaxOutput(scores, preserve_shape=True, name="softmax")
        return loss, ["data"], ["softmax_label"]

    return sym_gen


def sentences():
    wb.random.seed(0)
    return wb.rnn.BucketSentenceIter(SENTENCES, 2, [2, 4], invalid_label=0)


def predictions(module):
    return [output.asnumpy() for (output,), *_ in module.iter_predict(sentences())]


def test_a_fused_cells_checkpoint_serves_single_cells():
    fused = wb.rnn.FusedRNNCell(2, 2, "gru", bidirectional=True)
    module = wb.mod.BucketingModule(sym_gen_for(fused), 4)
    module.fit(
        sentences(),
        eval_metric=wb.metric.Perplexity(0),
        initializer=wb.init.Normal(1),
        epoch_end_callback=wb.rnn.do_rnn_checkpoint(fused, "net"),
        num_epoch=1,
    )
    assert_equal(
        wb.rnn.load_rnn_checkpoint(fused, "net", 1)[1]["gru_parameters"].asnumpy(),
        values(module)["gru_parameters"],
    )

    single = wb.mod.BucketingModule(sym_gen_for(stack := fused.unfuse()), 4)
    single.bind(sentences().provide_data, for_training=False)
    single.set_params(*wb.rnn.load_rnn_checkpoint(stack, "net", 1)[1:])
    for found, expected in zip(predictions(single), predictions(module), strict=True):
        np.testing.assert_allclose(found, expected, 1e-4)

    module.save_checkpoint("buckets", 3)
    loaded = wb.mod.BucketingModule.load("buckets", 3, sym_gen_for(fused), 4)
    loaded.bind(sentences().provide_data, for_training=False)
    assert_equal(predictions(loaded), predictions(module))


def test_a_bucket_cannot_bring_parameters_of_its_own():
    def sym_gen(key):
        return wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=1, name=key), ["data"], None

    module = wb.mod.BucketingModule(sym_gen, "usual")
    module.bind([("data", (1, 2))])
    module.init_params()
    with pytest.raises(ValueError, match="has no 'other_weight'"):
        module.switch_bucket("other", [("data", (1, 2))])


def test_each_word_is_labelled_with_the_next():
    with pytest.warns(UserWarning, match="Left out 1 sentences"):
        batches = wb.rnn.BucketSentenceIter([[1, 2], [1, 2, 3, 4]], 1, [3], layout="TN")
    (batch,) = batches
    assert (batch.data[0].tolist(), batch.label[0].tolist()) == (
        [[1], [2], [-1]],
        [[2], [-1], [-1]],
    )
    assert (batch.bucket_key, batch.provide_data) == (3, [("data", (3, 1))])


def test_unknown_words_share_a_number_that_no_word_has():
    coded, vocab = wb.rnn.encode_sentences(["axyb"], {"a": 0, "b": 1}, unknown_token="?")
    assert (coded, vocab) == ([[0, 2, 2, 1]], {"a": 0, "b": 1, "?": 2})
    with pytest.raises(ValueError, match="has no 'x'"):
        wb.rnn.encode_sentences(["ax"], {"a": 0})


def test_zoneout_keeps_its_share_of_values_in_training():
    cell = wb.rnn.ZoneoutCell(wb.rnn.RNNCell(2000, "sigmoid"), zoneout_outputs=0.25)
    (first,), _ = cell.unroll(1, [wb.sym.var("data")])
    wb.random.seed(0)
    (output,) = first.simple_bind(wb.cpu(), "null", data=(1, 1)).forward(is_train=True)
    assert set(output.tolist()[0]) == {0, 0.5}
    assert (output == 0).mean().asscalar() == pytest.approx(0.25, abs=0.04)
