"""MXNet's `.rec` files."""

from workbench.data.iterators.record_files import MXIndexedRecordIO, MXRecordIO
from workbench.data.sources.photos.packing import pack_folder
from workbench.formats.records import IRHeader, pack, unpack

__all__ = ["IRHeader", "MXIndexedRecordIO", "MXRecordIO", "pack", "pack_folder", "unpack"]
