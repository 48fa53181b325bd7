"""The examples of the tutorial and the README print what those pages say."""

import re
import sys

from toolchain import COMMAND, ROOT, output_of


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def stated_output(code):
    """In the README, a comment after what prints says what it prints."""
    return re.findall(r"print.*(?:#|//) (.*)", code)


def test_tutorial():
    program = "\n".join(blocks("docs/tutorial.md", "python"))
    assert [output_of(sys.executable, "-c", program)] == blocks("docs/tutorial.md", "text")


def test_readme_in_python():
    (code,) = blocks("README.md", "python")
    assert output_of(sys.executable, "-c", code).splitlines() == stated_output(code) != []


def test_readme_in_viper(tmp_path):
    (code,) = blocks("README.md", "viper")
    (tmp_path / "example.vp").write_text(code)
    assert (
        output_of(COMMAND, "run", tmp_path / "example.vp").splitlines() == stated_output(code) != []
    )


def test_readme_in_cpp(tmp_path):
    (code,) = blocks("README.md", "cpp")
    (tmp_path / "example.cpp").write_text(code)
    library = COMMAND.parent.parent / "libdropforge.a"
    output_of("c++", "-std=c++20", f"-I{ROOT / 'include'}", "example.cpp", library, cwd=tmp_path)
    assert output_of(tmp_path / "a.out").splitlines() == stated_output(code) != []


def test_every_page_is_listed_and_every_link_leads_somewhere():
    pages = sorted((ROOT / "docs").glob("*.md"))
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []
    for page in [ROOT / "README.md", *pages]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                anchors = [
                    re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles
                ]
                assert anchor in anchors, (page.name, path, anchor)
