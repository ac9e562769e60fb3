"""A vault derives its key once with scrypt, whose brief use of memory is its purpose, and then signs files.

batch: later
cause: none
"""
from plumbing import report

import hashlib
import hmac

BLOCK = bytes(range(256)) * 1024


def unlock(phrase):
    return hashlib.scrypt(phrase, salt=b"casebook", n=1 << 16, r=8, p=1, maxmem=1 << 27, dklen=32)


def sign(key, number):
    signature = hmac.new(key, b"file %d" % number, "sha3_256")
    for _ in range(4):
        signature.update(BLOCK)
    return signature.hexdigest()


def sign_all(key, count):
    return {f"file-{number}": sign(key, number) for number in range(count)}


key = unlock(b"an example phrase")
manifest = sign_all(key, 700)
assert hmac.compare_digest(manifest["file-7"], sign(key, 7))
assert len(set(manifest.values())) == 700
report()
