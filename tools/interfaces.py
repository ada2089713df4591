#!/usr/bin/env python3
"""Compare the Rust, Python and C interfaces, and the types that modules store, with compatibility/.

    interfaces.py [--add]

Each line there is a promise. This exits 1 if one no longer holds, or if the code has something
that is not listed. `--add` lists what is new, and never removes a line. It needs cargo and rustdoc.
"""

import argparse
import ast
import html
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CRATES = ["eyrie_runtime", "eyrie_compiler"]
# Traits that only eyrie may name, and those that Rust is free to stop deriving.
UNPROMISED = re.compile(r"\b(\w+Ext|StructuralPartialEq|Freeze|UnsafeUnpin|(Ref)?UnwindSafe)\b")


def output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def squeezed(code: str) -> str:
    """Code on one line, and without comments."""
    code = " ".join(re.sub(r"//.*", "", code).split())
    return re.sub(r",? ([)>])(?![>=])|,$", r"\1", code).replace("( ", "(").replace(", }", " }")


def rust() -> Iterator[str]:
    """What rustdoc shows of the libraries that `cargo test` built. It sees through re-exports."""
    build = "cargo test --workspace --test interface --no-run --quiet --message-format=json"
    messages = map(json.loads, output(*build.split()).splitlines())
    built = {it["target"]["name"]: it["filenames"][0] for it in messages if "filenames" in it}
    for crate in CRATES:
        with tempfile.TemporaryDirectory() as name:
            folder, library = Path(name), Path(built[crate])
            (folder / "all.rs").write_text(f"#[doc(inline)] pub use {crate}::*;")
            paths = [f"--extern={crate}={library}", f"-Ldependency={library.parent}", f"-o{folder}"]
            output("rustdoc", "--edition=2024", "--cap-lints=allow", *paths, folder / "all.rs")
            for page in (folder / "all").rglob("*.*.html"):
                yield from (f"{crate}::{line}" for line in rust_item(page))
    metadata = json.loads(output("cargo", "metadata", "--no-deps", "--format-version=1"))
    for package in metadata["packages"]:
        if not package["description"].startswith("Internal"):
            yield from (f"{package['name']}: feature {name}" for name in package["features"])


def rust_item(page: Path) -> Iterator[str]:
    name = page.stem.split(".")[1]
    body = re.split('id="(?:blanket-implementations|implementors|aliased-type)"', page.read_text())[
        0
    ]
    # Methods that come through `Deref` are another type's.
    body = re.sub(
        r'<h2 id="deref-methods.*?(?=<h2 id="trait-implementations)', "", body, flags=re.S
    )
    pattern = (
        r'<(pre) class="rust item-decl">(.*?)</pre>|<(h[34]) class="code-header">(.*?)</h[34]>'
    )
    for variant, field in re.findall(
        r'id="variant\.(\w+)\.field\.[a-z]\w*".*?<code>(.*?)</code>', body
    ):
        yield f"{name}: {variant}.{text_of(field)}"
    is_open, within = False, ""
    for _, declaration, level, header in re.findall(pattern, body, re.S):
        text = text_of(declaration or header)
        if declaration:
            # Each variant of an open enum has its own line, so that a new one is no break.
            is_open = text.startswith("#[non_exhaustive] pub enum")
            yield f"{name}: {text.split(' {')[0] if is_open else text}"
        elif level == "h3":
            within = text if text.startswith("impl") else ""
            if not UNPROMISED.search(text) and (" for " in within or (is_open and not within)):
                yield f"{name}: {text}"
        elif not UNPROMISED.search(within) and (" for " not in within or text.startswith("type ")):
            yield f"{name}: {within}: {text}" if within else f"{name}: {text}"


def text_of(markup: str) -> str:
    markup = re.sub("</?div", r" \g<0>", re.sub("<summary.*?</summary>|ⓘ", "", markup))
    return squeezed(html.unescape(re.sub("<[^>]*>", "", markup)))


def python() -> Iterator[str]:
    """What `__all__` names, the classes that lead on from there, and what pickles name."""
    package = ROOT / "bindings/python/eyrie"
    files = [*sorted(package.glob("*.py")), package / "_native.pyi"]
    defined: dict[str, ast.stmt] = {}
    pending = []
    for file in files:
        for node in ast.parse(file.read_text()).body:
            if isinstance(node, ast.Assign) and name_of(node) == "__all__":
                module = f"eyrie.{file.stem}".removesuffix(".__init__")
                pending += ast.literal_eval(node.value)
                yield from (f"{module}.{name}" for name in ast.literal_eval(node.value))
            defined.setdefault(name_of(node), node)
    pending += [name for name in defined if name.startswith("_unpickle_")]
    for name in pending:
        for line in declarations(defined[name]):
            yield line
            words = set(re.findall(r"\b_?[A-Z]\w+", line)) - {*pending, "_Session"}
            pending += [word for word in words if isinstance(defined.get(word), ast.ClassDef)]


def name_of(node: ast.stmt) -> str:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
    return node.name if isinstance(node, ast.FunctionDef | ast.ClassDef) else ""


def declarations(node: ast.stmt, owner: str = "") -> Iterator[str]:
    marks = "".join(f" @{ast.unparse(it)}" for it in getattr(node, "decorator_list", []))
    if isinstance(node, ast.FunctionDef):
        result = ast.unparse(node.returns) if node.returns else "None"
        # Users are given the objects that take a session, and do not make them.
        if node.name != "__init__" or "_Session" not in ast.unparse(node.args):
            yield f"{owner}{node.name}({ast.unparse(node.args)}) -> {result}{marks}"
        for target in ast.walk(node):
            if isinstance(target, ast.Attribute) and isinstance(target.ctx, ast.Store):
                if ast.unparse(target.value) == "self" and target.attr[0] != "_":
                    yield owner + target.attr
    elif isinstance(node, ast.ClassDef):
        yield f"{node.name}: class({', '.join(map(ast.unparse, node.bases))}){marks}"
        for member in node.body:
            if re.fullmatch(r"[^_].*|__.*__", name_of(member)):
                yield from declarations(member, f"{node.name}.")
    else:
        yield owner + ast.unparse(node)


def c() -> Iterator[str]:
    """The header's declarations. A structure is one line, since a new field may break a caller."""
    lines = (ROOT / "bindings/c/include/eyrie.h").read_text().splitlines()
    text = squeezed("\n".join(line for line in lines if not line.lstrip().startswith("#")))
    yield from re.findall(r"EYRIE_\w+ = \d+|enum \w+ : \w+", text)
    yield from re.findall(r"typedef struct (?:\{.*?\}|\w+) \w+;", text)
    yield from re.findall(r"(?:const )?\w+ \*?eyrie_\w+\(.*?\);", text)


def stored() -> Iterator[str]:
    """The fields and variants of what the runtime reads through postcard or prost, by number."""
    item = (
        r"#\[derive\([^)]*\b(Deserialize|Message|Oneof)\b.*?(?:struct|enum) (\w+)(\(.*?\);|.*?\n})"
    )
    for file in ROOT.glob("runtime/*/src/**/*.rs"):
        crate, code = file.relative_to(ROOT).parts[1], re.sub(r"//.*", "", file.read_text())
        for derive, name, body in re.findall(item, code, re.S):
            # rustfmt ends each member with a comma, on a line that is indented once.
            members = re.findall(r".*?^    \S[^\n]*,$", body.removeprefix(" {"), re.S | re.M)
            members = [squeezed(re.sub(r"\bpub(\(\w+\))? ", "", it)) for it in members or [body]]
            for position, member in enumerate(it for it in members if "serde(skip)" not in it):
                number = f" {position:2}" if derive == "Deserialize" else ""
                yield f"{crate} {name}{number}: {member}"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--add", action="store_true")
    adds, faults = parser.parse_args().add, []
    for interface in [rust, python, c, stored]:
        path = ROOT / "compatibility" / f"{interface.__name__}.txt"
        promised, actual = set(path.read_text().splitlines()), set(interface())
        faults += [f"{path.name}: BROKEN: {line}" for line in sorted(promised - actual)]
        if adds:
            path.write_text("".join(f"{line}\n" for line in sorted(promised | actual)))
        else:
            faults += [f"{path.name}: new, so --add it: {it}" for it in sorted(actual - promised)]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
