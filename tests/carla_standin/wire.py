"""CARLA's two transports: msgpack-rpc for calls, and framed TCP streams for the world's state and sensors."""

import asyncio
import socket
import struct
from collections import defaultdict

import msgpack


class CallError(Exception):
    """A refusal that the client receives as the call's result."""


def void(handler):
    """Mark a call that returns nothing: its result has an encoding of its own."""
    handler.encode = lambda _: [[False]]
    handler.encode_error = lambda text: [[True, [text]]]
    return handler


def bare(handler):
    """Mark a call whose result is sent as it is."""
    handler.encode = lambda value: value
    return handler


def encode_value(value):
    return [[1, value]]


def encode_error(text):
    return [[0, [text]]]


class RpcLink(asyncio.Protocol):
    """One client's calls, each answered by the method of that name on `calls`."""

    def __init__(self, calls):
        self.calls = calls
        self.unpacker = msgpack.Unpacker()

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.unpacker.feed(data)
        for *head, name, ((no_reply,), *arguments) in self.unpacker:
            error, result = self.answer(name, arguments)
            if not no_reply and not self.transport.is_closing():
                self.transport.write(msgpack.packb([1, head[1], error, result]))

    def answer(self, name, arguments):
        self.calls.counts[name] += 1
        handler = getattr(self.calls, name, None)
        if handler is None:
            return f"the stand-in has no call '{name}'", None
        try:
            return None, getattr(handler, "encode", encode_value)(handler(*arguments))
        except CallError as error:
            return None, getattr(handler, "encode_error", encode_error)(str(error))


class Streams:
    """Who listens to which stream."""

    def __init__(self):
        self.port = 0
        self.listeners = defaultdict(set)

    def token(self, stream):
        return struct.pack("<IHBB16s", stream, self.port, 1, 1, socket.inet_aton("127.0.0.1"))

    def publish(self, stream, kind, frame, time, pose, payload):
        header = struct.pack("<QQd6f", kind, frame, time, *pose)
        message = struct.pack("<I", len(header) + len(payload)) + header + payload
        for transport in self.listeners[stream]:
            transport.write(message)


class StreamLink(asyncio.Protocol):
    """One subscription: the client names a stream, then only reads."""

    def __init__(self, streams):
        self.streams = streams
        self.stream = None

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        (self.stream,) = struct.unpack("<I", data)
        self.streams.listeners[self.stream].add(self.transport)

    def connection_lost(self, _):
        self.streams.listeners[self.stream].discard(self.transport)
