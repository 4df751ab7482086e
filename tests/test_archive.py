"""Reading one student's files. All data is made up."""

import io
import os
import stat
import struct
import zipfile

import pytest

from fitgrade.errors import Unreadable
from fitgrade.lms import archive
from fitgrade.lms.archive import read_work, unpack
from fitgrade.lms.listing import MB


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as file:
        for name, data in members.items():
            file.writestr(name, data)
    return buffer.getvalue()


def link(name):
    info = zipfile.ZipInfo(name)
    info.external_attr = (stat.S_IFLNK | 0o777) << 16
    return info


def patched(data, offset, layout, value):
    """The zip, with one field of its last member's directory record changed."""
    data = bytearray(data)
    struct.pack_into(layout, data, data.rindex(b"PK\x01\x02") + offset, value)
    return bytes(data)


def write(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)


WORK = {"exercises/metrics.py": b"m", "hw.ipynb": b"n"}
CLUTTER = [
    ".git/config",
    ".ipynb_checkpoints/hw-checkpoint.ipynb",
    "._hw.ipynb",
    "__MACOSX/hw.ipynb",
    "exercises/__pycache__/metrics.pyc",
    "node_modules/a.py",
    "lib/site-packages/a.py",
    "Thumbs.db",
    "myenv/pyvenv.cfg",
    "myenv/bin/tool.py",
]


def test_a_folder_a_zip_and_memory_give_the_same_files(tmp_path):
    everything = WORK | dict.fromkeys(CLUTTER, b"x")
    write(tmp_path, {"work.ZIP": zipped(everything)})
    assert read_work(write(tmp_path / "work", everything)) == (WORK, [])
    assert read_work(tmp_path / "work.ZIP") == (WORK, [])
    assert unpack(everything) == (WORK, [])
    assert read_work(tmp_path / "work/hw.ipynb") == ({"hw.ipynb": b"n"}, [])


def test_work_inside_a_virtual_environment_is_kept():
    assert unpack(WORK | {"pyvenv.cfg": b"", "bin/tool.py": b""}) == (WORK, [])


def test_leave_out(tmp_path):
    write(tmp_path, WORK | {"out/results.json": b"{}"})
    assert read_work(tmp_path, [tmp_path / "exercises/../out"]) == (WORK, [])


def test_a_missing_path_is_unreadable(tmp_path):
    with pytest.raises(Unreadable, match="gone.py"):
        read_work(tmp_path / "gone.py")


@pytest.mark.skipif(os.name != "posix", reason="needs links and FIFOs")
def test_links_and_fifos_are_noted_and_not_opened(tmp_path):
    write(tmp_path, {"bob/hw.py": b"bob's", "al/hw.py": b"al's"})
    (tmp_path / "al/copy.py").symlink_to(tmp_path / "bob/hw.py")
    (tmp_path / "al/folder").symlink_to(tmp_path / "bob")
    os.mkfifo(tmp_path / "al/pipe.py")
    files, notes = read_work(tmp_path / "al")
    assert files == {"hw.py": b"al's"}
    assert [note.split()[0] for note in notes] == ["copy.py", "folder", "pipe.py"]


def test_zips_expand_in_place_and_overwrite_nothing():
    files = {
        "a/data.zip": zipped({"d.csv": b"1"}),
        "hw.py": b"new",
        "z.zip": zipped({"hw.py": "o"}),
    }
    assert unpack(files)[0] == {"a/d.csv": b"1", "hw.py": b"new", "z.zip/hw.py": b"o"}


def test_zip_depth():
    files = {"hw.py": b"x"}
    for level in range(3):
        files = {f"{level}.zip": zipped(files)}
    assert unpack(files) == ({"hw.py": b"x"}, [])
    with pytest.raises(Unreadable, match="nested more than 3"):
        unpack({"3.zip": zipped(files)})


GOOD = zipped({"a.py": b"x" * 1000})
BAD_ZIPS = {
    "parent": (zipped({"a/../../x.py": b""}), "leads outside"),
    "absolute": (zipped({"/x.py": b""}), "leads outside"),
    "drive": (zipped({"C:x.py": b""}), "leads outside"),
    "backslash": (zipped({"..\\x.py": b""}), "leads outside"),
    "link up": (zipped({link("a/x.py"): "../../y"}), "leads outside"),
    "link to root": (zipped({link("a/x.py"): "/"}), "leads outside"),
    "cut short": (GOOD[:-30], "damaged"),
    "empty": (b"", "damaged"),
    "checksum": (patched(GOOD, 16, "<I", 1), "damaged"),
    "understated size": (patched(GOOD, 24, "<I", 10), "damaged"),
    "encrypted": (patched(GOOD, 8, "<H", 1), "encrypted"),
    "bomb": (patched(zipped({"zeros": b"0"}), 24, "<I", 900 * MB), "900 MB"),
    "bzip2": (zipped({"a.py": b"x"}, zipfile.ZIP_BZIP2), "compression"),
    "many": (zipped({f"{n}.txt": b"" for n in range(2001)}), "2,000 files"),
    "deep": (zipped({"a/" * 3000 + "x.py": b""}), "nested"),
}


@pytest.mark.parametrize("kind", BAD_ZIPS)
def test_a_bad_zip_is_unreadable_unless_code_lies_beside_it(kind):
    data, cause = BAD_ZIPS[kind]
    with pytest.raises(Unreadable, match=f"hw.zip.*{cause}"):
        unpack({"hw.zip": data})
    files, [note] = unpack({"hw.zip": data, "hw.py": b"x"})
    assert files == {"hw.py": b"x"}
    assert note.startswith("hw.zip was left out") and cause in note


def test_harmless_links_in_a_zip():
    members = {"a.py": "x", link("b/c.py"): "../a.py", "v/pyvenv.cfg": "", link("v/bin/py"): "/py"}
    files, [note] = unpack({"hw.zip": zipped(members)})
    assert files == {"a.py": b"x"} and note.startswith("b/c.py")


def test_large_data_is_left_out_and_large_code_is_unreadable(tmp_path):
    write(tmp_path, WORK)
    sparse(tmp_path / "data.csv", archive.MOST_BYTES)
    note = "data.csv was left out: it takes the submission past the limit of 200 MB."
    assert read_work(tmp_path) == (WORK, [note])
    sparse(tmp_path / "hw.ipynb", archive.MOST_BYTES + 1)
    with pytest.raises(Unreadable, match="hw.ipynb.*200 MB"):
        read_work(tmp_path)


def test_every_name_can_be_written(tmp_path):
    names = ["a", "a/b.py", "é" * 200 + ".py", "nul?.py", "dir\\w.py", "./c//d.py", "x/C:e.py"]
    data = zipped({name: name for name in names}).replace(b"nul?.py", b"nul\0.py", 1)
    data = data[: data.rindex(b"nul?")] + data[data.rindex(b"nul?") :].replace(b"nul?", b"nul\0")
    files, _ = unpack({"hw.zip": data})
    assert sorted(files.values()) == sorted(name.encode() for name in names)
    assert {"a/b.py", "nul_.py", "dir/w.py", "c/d.py"} < set(files)
    assert sum(name.endswith(".py") for name in files) == 6
    assert read_work(write(tmp_path, files))[0] == files


@pytest.mark.parametrize("raw", ["Jose\u0301".encode(), "José".encode(), "José".encode("cp1252")])
def test_names_without_the_utf8_flag(raw):
    stand_in = "Q" * len(raw)
    data = zipped({f"{stand_in}.py": b"x"}).replace(stand_in.encode(), raw)
    assert unpack({"hw.zip": data})[0] == {"José.py": b"x"}
