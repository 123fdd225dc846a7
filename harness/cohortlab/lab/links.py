"""The symbolic links in a skill or a plugin. They are followed among files that have been read, never on the host."""

import os
import posixpath

from cohortlab.files import File, Tree, subtree, under

MAX_HOPS = 40


def levels_above(tree: Tree) -> int:
    """How many folders up its links reach. An absolute one means a path in the container, and stays as it is."""
    return max((_target(name, file).split("/").count("..") for name, file in tree.items() if file.link), default=0)


def cut_out(tree: Tree, folder: str) -> dict[str, File]:
    """A folder's files, where a link that leads out of it has become a copy of what it leads to, as on installing."""
    files: dict[str, File] = {}
    for name, file in subtree(tree, real := _resolved(tree, folder)).items():
        leaves = levels_above({name: file})
        files |= (leaves and _copied(tree, f"{real}/{name}", name, ())) or {name: file}
    return files


def followed(tree: Tree) -> dict[str, File]:
    """The files as a program that reads them finds them."""
    files: dict[str, File] = {}
    for name, file in tree.items():
        files |= _copied(tree, name, name, ()) if file.link else {name: file}
    return files


def _target(name: str, link: File) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), os.fsdecode(link.data)))


def _resolved(tree: Tree, path: str) -> str:
    parts = posixpath.normpath(path).split("/")
    for _ in range(MAX_HOPS):
        ways = ("/".join(parts[:end]) for end in range(1, len(parts) + 1))
        if not (link := next((way for way in ways if way in tree and tree[way].link), None)):
            break
        parts = posixpath.normpath("/".join([_target(link, tree[link]), *parts[link.count("/") + 1 :]])).split("/")
    return "/".join(parts)


def _copied(tree: Tree, link: str, name: str, passed: tuple[str, ...]) -> dict[str, File]:
    """What a link leads to, under `name`. Nothing if it dangles, or leads back to a folder that holds it."""
    real, passed = _resolved(tree, link), (*passed, posixpath.normpath(link))
    if real in tree:
        return {} if tree[real].link else {name: tree[real]}
    if real == "." or any(each.startswith(f"{real}/") for each in passed):
        return {}
    files: dict[str, File] = {}
    for inner, file in subtree(tree, real).items():
        files |= _copied(tree, f"{real}/{inner}", inner, passed) if file.link else {inner: file}
    return under(name, files)
