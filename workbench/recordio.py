"""MXNet's `.rec` files."""

from workbench.data.photos.packing import pack_folder
from workbench.data.record_files import MXIndexedRecordIO, MXRecordIO
from workbench.formats.records import IRHeader, pack, unpack

__all__ = ["IRHeader", "MXIndexedRecordIO", "MXRecordIO", "pack", "pack_folder", "unpack"]
