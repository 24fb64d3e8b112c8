"""A part of the form: a title, the main fields, and the rest to unfold."""

from collections.abc import Collection

from workbench_widgets.core.view import View
from workbench_widgets.forms.fields import Form
from workbench_widgets.forms.lesson import Lesson
from workbench_widgets.markup.elements import button
from workbench_widgets.markup.nodes import Child, h


class Section(View):
    title = ""
    unfolds_with = "Details"
    lesson = Lesson()
    is_open = False
    drawn_keys: Collection[str] = ()

    def main(self, form: Form) -> Child:
        raise NotImplementedError

    def details(self, form: Form) -> Child:
        return None

    def aside(self, form: Form) -> Child:
        """A few words beside the title."""
        return None

    def overview(self, form: Form) -> Child:
        """What is shown between the two, if any field is."""
        return None

    def draw(self) -> Child:
        form = Form(self.workspace, self.lesson)
        main = h("div.wb-contents", self.main(form))
        form.is_folded = not self.is_open
        details = h("div.wb-contents", self.details(form))
        overview = self.overview(form)  # last, as it tells the errors that no field has
        self.drawn_keys, self.told_keys = form.drawn, form.told
        if not (form.drawn or form.has_folded):
            return None
        is_open, can_fold = self.is_open, self.is_open or form.has_folded
        toggle = button(
            "Less" if is_open else self.unfolds_with,
            lambda: setattr(self, "is_open", not is_open),
            look="link",
            about=self.title,
            aria_expanded=str(is_open).lower(),
            aria_description=f"Further settings for {self.title}",
        )
        heading = h("header", h("b", self.title), self.aside(form), toggle if can_fold else None)
        return h("section.wb-section", heading, main, overview, details, aria_label=self.title)
