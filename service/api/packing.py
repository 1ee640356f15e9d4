"""A body that is sent with a Content-Encoding, unpacked as it arrives."""

import zlib
from collections.abc import AsyncIterator
from contextlib import suppress

from model_core.errors import InvalidInput
from service.errors import Unsupported

_WINDOW_BITS = {b"gzip": 16 + zlib.MAX_WBITS, b"deflate": zlib.MAX_WBITS}
_PIECE_BYTES = 1 << 18


async def unpacked(chunks: AsyncIterator[bytes], encoding: bytes) -> AsyncIterator[bytes]:
    if encoding not in _WINDOW_BITS:
        message = "Send the body plain, or with the Content-Encoding `gzip` or `deflate`."
        raise Unsupported("unsupported_encoding", message)
    stream = zlib.decompressobj(_WINDOW_BITS[encoding])
    with suppress(zlib.error):
        async for chunk in chunks:
            piece = stream.decompress(chunk, _PIECE_BYTES)
            while piece:
                yield piece
                piece = stream.decompress(stream.unconsumed_tail, _PIECE_BYTES)
            if stream.unused_data:
                break
        if stream.eof and not stream.unused_data:
            return
    message = f"The body is not one whole `{encoding.decode()}` stream. Send it again."
    raise InvalidInput.about("body", "invalid_request", message)
