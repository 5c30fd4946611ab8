import pytest

from pyro_flowsyntax import InputError
from pyro_flowsyntax.corpus.class_names import names_to_fill_in, read_names


@pytest.fixture
def names_in(tmp_path):
    def names_in(text):
        (tmp_path / "names").write_text(text, "utf-8", newline="")
        return read_names(str(tmp_path / "names"), "utf-8", {*"012"})

    return names_in


@pytest.mark.parametrize(
    "text",
    [
        "0\tN\tanimals, mostly; some plants\n1\t\tunsure\n2\tV\n",
        'class,name,notes\r\n0,N,"owl, fox"\r\n1,,unsure\r\n2,V,\r\n',
        "Class;Name;Notes;Date\n0;N;owl, fox;May\n1;;unsure;\n2;V;;\n",
        "# first try\nclass\tnotes\tname\n0\towls\tN\n1\tunsure\t\n2\t\tV\n",
        '0,N,"owls\n\n1 is like it"\n1,_,unsure\n2,V\n',
        '0\tN\t"owl" and "fox"\n1\t\t" and other marks\n2\tV\n',
        "0 N # owl, fox\n1   # unsure\n2 V #verbs\n",
        ",,,\n,class,name,notes\n,0,N,owls\n,1,,unsure\n,2,V,\n",
    ],
)
def test_a_note_is_never_taken_for_a_name(names_in, text):
    assert names_in(text) == {"0": "N", "2": "V"}


def test_a_name_may_be_the_sign_that_starts_a_note(names_in):
    assert names_in("0 #\n1\t#\tnumber sign") == {"0": "#", "1": "#"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 N owls\n1 V", ":1: expected a class and a name of one word.*after #"),
        ("0 N owl, fox\n1 V", ":1: the model has no class '0 N owl'"),
        ('0,N,"two\nlines"\n7,V', ":3: the model has no class '7'"),
        ("0\t\tN\n1\t\tV", "names no class: the names go in column 2"),
        pytest.param("0\tN\t" + "x" * 200_000, ":1: this is not a row", id="huge cell"),
    ],
)
def test_an_ambiguous_row_is_refused_with_its_line(names_in, text, message):
    with pytest.raises(InputError, match=message):
        names_in(text)


@pytest.mark.parametrize("tab", ["\t", "    "])
def test_the_file_to_fill_in_is_read_even_if_its_tabs_become_spaces(names_in, tab):
    form = names_to_fill_in({"0": "owl, fox", "1": '=1+1 " ;', "2": "hunt"})
    filled = form.replace("0\t0\t", "0\tN\t").replace("2\t2\t", "2\tV\t")
    assert names_in(filled.replace("\t", tab)) == {"0": "N", "1": "1", "2": "V"}


def test_the_unchanged_file_renames_nothing_whatever_the_classes_are_called(tmp_path):
    classes = ["7", "NOUN", "N(sg,nom)", "a;b", ",", "#", '"', "''", "名詞"]
    (tmp_path / "names").write_text(names_to_fill_in(dict.fromkeys(classes, "a, b")), "utf-8")
    names = read_names(str(tmp_path / "names"), "utf-8", set(classes))
    assert names == {name: name for name in classes}
