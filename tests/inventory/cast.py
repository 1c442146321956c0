"""Asking and telling about one host."""

HOST = "build-01"


def inventory(api, host=HOST, **query):
    return api.read("inventory", host=host, **query)


def names(api, section="binaries", **query):
    return [item["name"] for item in inventory(api, **query)[section]]


def open_gaps(api, host=HOST):
    return [(gap["what"], gap["why"], gap["count"]) for gap in inventory(api, host)["gaps"]]


def report(api, what="ffmpeg", why="it crashes", host=HOST, **fields):
    return api.send("inventory/gaps", host=host, what=what, why=why, **fields)


def resolve(api, what="ffmpeg"):
    return api.send("inventory/gaps/resolve", host=HOST, what=what)["resolved"]


def check(api, *needs, host=HOST, **fields):
    return api.send("check", host=host, **({"needs": needs} if needs else {}), **fields)
