import pytest

from burden.scorecard.protocol import read_protocol
from burden.scorecard.readme import commands_of


def read(text):
    return [(one.text, one.left_out) for one in commands_of(text, "README.md", {"tool"})]


def block(*lines, language="sh"):
    return "\n".join([f"```{language}", *lines, "```\n"])


@pytest.mark.parametrize(
    ("left_out", "why", "kept"),
    [
        ("sudo make install", "sudo", "make install"),
        ("LEVEL=1 sudo tool", "sudo", "echo sudo make"),
        ("brew install tool", "package manager", "pip install brew"),
        ("conda install tool", "package manager", "tool conda"),
        ("tool <file>", "placeholder", "tool <in.txt >out.txt"),
        ("tool path/to/file", "placeholder", "tool docs/file"),
        ("tool [options]", "placeholder", "pip install -e '.[test]'"),
        ("tool a.txt ...", "placeholder", "go test ./..."),
        ("npm run dev", "never ends", "npm run build"),
        ("python -m http.server", "never ends", "python -m pytest"),
        ("tool serve", "never ends", "tool serve --help"),
        ("git clone https://example.org/me/tool.git", "inside a copy", "git status"),
        ("git clone https://example.org/me/other", "a host", "git init other"),
        ("cd tool", "inside a copy", "cd tools"),
        (r".venv\Scripts\activate", "Windows", ". .venv/bin/activate"),
        ("npm publish", "publishes", "npm pack"),
        ("nano .env", "a person", "cat .env"),
        ("openssl req -new -x509", "a person", "openssl req -new -x509 -subj /CN=a"),
        ("npm init", "a person", "npm init -y"),
        ("pip install git+https://example.org/a.git", "a host", "pip install gitpython"),
        ("git submodule update --init", "a host", "git submodule status"),
        ("docker run tool", "containers", "tool docker"),
    ],
)
def test_what_a_room_cannot_run_is_left_out_with_its_reason(left_out, why, kept):
    [(text, reason)] = read(block(left_out))
    assert text == left_out
    assert why in reason
    assert read(block(kept)) == [(kept, None)]


def test_prompts_output_and_continuations():
    text = block("$ tool one \\", ">   --two", "make sure of this", "(env) $ tool three", language="console")
    found = commands_of(text, "README.md", {"tool"})
    assert [(one.text, one.line) for one in found] == [("tool one \\\n  --two", 2), ("tool three", 5)]


def test_a_here_document_in_a_list_item_is_one_command():
    text = "1. Write it:\n\n   ```sh\n   cat > a <<EOF\n   # text\n\n     more\n   EOF\n   tool a\n   ```\n"
    assert read(text) == [("cat > a <<EOF\n# text\n\n  more\nEOF", None), ("tool a", None)]


def test_an_unmarked_block_counts_only_if_it_starts_with_a_program():
    text = "".join(
        block(lines, language="") for lines in ("tool run", "tools run", "some\noutput", "other run")
    )
    assert [(text, bool(why)) for text, why in read(text)] == [
        ("tool run", False),
        ("tools run", False),
        ("other run", True),
    ]


def test_one_of_several_ways_stays():
    found = read(block("yarn add tool", "npm install tool", "npm install other", "yarn test", "npm test"))
    assert [text for text, why in found if not why] == ["npm install tool", "npm install other", "npm test"]
    assert found[0][1] == "it is another way to do line 3"


def test_another_platform_is_told_by_heading_comment_or_language():
    text = "# Tool for Windows\n## On macOS\n" + block("tool a") + "## On macOS and Linux\n" + block("tool b")
    text += "## Use\n" + block("# Windows", "tool c", "# Linux", "tool d") + block("tool e", language="bat")
    assert [text for text, why in read(text) if not why] == ["tool b", "tool d"]


def test_what_follows_a_clone_of_itself_stays():
    assert read(block("git clone https://example.org/tool && cd tool && make")) == [("make", None)]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_the_draft_is_a_protocol_that_shows_what_it_left_out(burden, tmp_path, saved):
    for name in ("tool/a", "tool/b"):
        (tmp_path / name).mkdir(parents=True)
    text = "# tool\n## Set up\n" + block("brew install x", "cd a", "make 'x: y' # it") + block("cd b && make")
    (tmp_path / "tool/README.md").write_bytes(saved(text).encode())
    assert burden("scorecard", "init", "--from", "tool/README.md", "-o", "p.yaml").exit == 0
    protocol = read_protocol(tmp_path / "p.yaml")
    assert [(step.id, step.run, step.source.partition("#")[0]) for step in protocol.steps] == [
        ("set-up", "cd a\nmake 'x: y' # it", "README.md:6"),
        ("set-up.2", "cd ..  # back to the top\ncd b && make", "README.md:9"),
    ]
    assert "Follow README.md" in protocol.prompt
    assert "Add no pipe" in protocol.prompt
    assert "lifecycle_correctness" in protocol.not_applicable
    assert "# Left out, README.md:4: it needs another package manager" in (tmp_path / "p.yaml").read_text()


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (block("git clone https://example.org/other", "cd other", "./boot") + block("tool a"), ["tool a"]),
        (block("git clone https://example.org/tool", "./boot"), ["./boot"]),
        (block("usage: tool [-h]", "", "positional arguments:", language="console"), []),
        (block("Tool command line, the commands are:", "  start", language=""), []),
        (block("$ tool -o a", "typed", "^D", "$ cat a") + block("tool b"), ["tool b"]),
        ("## Deploy on your computer\n" + block("tool a") + "## Deploy\n" + block("tool b"), ["tool a"]),
    ],
)
def test_a_command_is_read_with_its_block_and_section(text, kept):
    assert [text for text, why in read(f"# tool\n{text}") if not why] == kept


@pytest.mark.parametrize(("between", "steps"), [("make", 2), ("make\ncd ../lib", 3)])
def test_a_block_that_makes_the_same_folder_again_is_another_way(burden, tmp_path, between, steps):
    build = "mkdir build", "cd build"
    (tmp_path / "README.md").write_text(block(*build, "cmake ..", between) + block(*build, "cmake .. -DA=1"))
    assert burden("scorecard", "init", "--from", "README.md", "-o", "p.yaml").exit == 0
    assert len(read_protocol(tmp_path / "p.yaml").steps) == steps


def test_a_readme_with_no_command_is_refused(burden, tmp_path):
    (tmp_path / "README.md").write_text(block("import tool", language="python"))
    result = burden("scorecard", "init", "--from", "README.md", "-o", "p.yaml")
    assert result.exit == 2
    assert "No code block holds a shell command" in result.err
    assert not (tmp_path / "p.yaml").exists()
