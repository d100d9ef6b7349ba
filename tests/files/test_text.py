import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pyrecon.api.names import choose_variables
from pyrecon.files.problems import FileWarning
from pyrecon.files.reading import read

pytestmark = pytest.mark.filterwarnings("error::pyrecon.files.problems.FileWarning")

POINTS = [(x, y, 1.5 + x + 10 * y, -0.25) for y in (0, 1) for x in (0, 1, 2)]
U = np.array([[1.5, 11.5], [2.5, 12.5], [3.5, 13.5]])
INSIGHT = 'TITLE="C:\\zone\\a.vec" VARIABLES="X mm", "Y mm", "U m/s", "V m/s", "CHC", ZONE I=3, J=2, F=POINT\n'
DAVIS = '#DaVis 8.1.6 2D-vector 32 2 3 "position" "mm" "position" "mm" "velocity" "m/s"\n'
PIVLAB = "PIVlab, ASCII chart output\nFRAME: 7, filenames: a & b\nx [m],y [m],u [m/s],v [m/s],Vector type [-]\n"
TECPLOT = 'VARIABLES = "X"\n"Y" "U" "V"\n'


def rows(separator=",", *extra_columns):
    return "".join(
        separator.join(map(str, [*point, *extra])) + "\n" for point, *extra in zip(POINTS, *extra_columns, strict=True)
    )


def gaps(field):
    """The rows of POINTS that were read as gaps."""
    return np.flatnonzero(field.u.isnull().values.T).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "x,y,u,v\n" + rows(),
        "\ufeff" + ('"X","Y","U","V"\n' + rows()).replace("\n", "\r\n"),
        "Run 12, March\n\nx;y;u;v\n" + rows(";").replace(".", ",") + ";;;\n\n",
        "x[mm]\ty[mm]\tU[m/s]\tV[m/s]\t\n" + rows("\t"),
        "x [mm]  y [mm]  u [m/s]  v [m/s]\n" + rows("  ").replace(".", ","),
        "x,y,u,v\n" + "".join(reversed(rows().splitlines(keepends=True))),
        "x,y,u,v\n" + rows().replace("1,1,", "1.00001,1,"),
        rows(" "),
        TECPLOT + "ZONE I=3 J=2\n" + rows(" "),
        TECPLOT
        + "# note\nzone i=3, j=2, datapacking=block\n0 1 2 0 1 2\n3*0 3*1\n1.5 2.5 3.5 1.15D1 12.5 13.5\n6*-.25",
    ],
)
def test_one_table_however_it_is_saved(text_file, text):
    field = read(text_file(text))
    assert field.u.dims == ("x", "y")
    assert_array_equal(field.u, U)
    assert_array_equal(field.x, [0, 1, 2])


@pytest.mark.parametrize(
    ("text", "rejected", "solid"),
    [
        (INSIGHT + rows(", ", [1, -1, 0, 2, 1, 1]), [1, 2], None),
        ("# x\ty\tu\tv\tmask\n" + rows("\t", [0, 1, 0, 0, 0, 0]), [1], None),
        ("# x\ty\tu\tv\tflags\tmask\n" + rows("\t", [0, 1, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1]), [1, 5], [5]),
        (rows(" ", [51.1, 1, 0, 3, 4, 5]), [], None),
        (PIVLAB + rows(",", [1, 2, 0, 1, 1, 1]), [1, 2], [2]),
        (DAVIS + rows("\t").replace("2.5\t-0.25", "0\t-0", 1).replace(".", ","), [1], None),
        (
            '"x [mm]";"y [mm]";"Velocity u [m/s]";"Velocity v [m/s]";isValid\n' + rows(";", [0, 1, 1, 1, 1, 1]),
            [0],
            None,
        ),
    ],
)
def test_flags_become_gaps_and_bodies_solid(text_file, text, rejected, solid):
    field = read(text_file(text, "field.txt"))
    assert gaps(field) == rejected
    assert (np.flatnonzero(field.solid.values.T).tolist() if "solid" in field else None) == solid


def test_units_are_kept(text_file):
    for text in (INSIGHT + rows(", ", [1] * 6), DAVIS + rows("\t")):
        field = read(text_file(text, "field.txt"))
        assert (field.x.units, field.v.units) == ("mm", "m/s")


def test_absent_rows_and_lines_are_gaps(text_file):
    body = "".join(f"{x},{y},{t},7\n" for t in (1, 0) for x in (0, 1, 2, 3, 5, 6) for y in (0, 1) if x or y or t)
    field = read(text_file("x,y,t,T\n" + body))
    assert dict(field.sizes) == {"x": 7, "y": 2, "time": 2}
    assert field["T"].isnull().sum() == 5


def test_stretched_grid_and_a_temperature_column(text_file):
    ys = [0, 1e-4, 1e-2, 1]
    field = read(text_file("x,y,T\n" + "".join(f"{x},{y},{300 + x + y}\n" for x in (0, 1) for y in ys)))
    assert field["T"].dims == ("x", "y")
    assert_array_equal(field.y, ys)


def test_matrix_keeps_a_row_of_gaps(text_file):
    field = read(text_file("NaN,2,3\n,,\n4,,6\n"))
    assert_array_equal(field["data"], [[np.nan, 2, 3], [np.nan] * 3, [4, np.nan, 6]])
    with pytest.warns(FileWarning, match="edge"):
        assert read(text_file("1,2,\n3,4,\n"))["data"].shape == (2, 2)


def test_an_export_cut_within_its_last_number(text_file, refusal):
    assert "truncated" in refusal(text_file(rows(" ").rsplit("\n", 2)[0][:-1], "field.txt"))


def test_tecplot_zones_are_snapshots_in_time_order(text_file):
    zones = [f"ZONE I=3, J=2, SOLUTIONTIME={t}\n" + rows(" ").replace("-0.25", str(t)) for t in (2.5, 1)]
    field = read(text_file(TECPLOT + "".join(zones), "field.dat"))
    assert field.time.values.tolist() == field.v[0, 0].values.tolist() == [1, 2.5]


def test_zeros_are_pointed_out_and_mark_whole_vectors(text_file):
    path = text_file("x,y,u,v\n" + rows().replace("1.5,-0.25", "0,0", 1).replace("3.5", "0", 1))
    with pytest.warns(FileWarning, match="--missing 0"):
        assert gaps(read(path)) == []
    assert gaps(read(path, missing=0)) == [0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("just some words\n", "no rows"),
        ("#DIV/0!,2,3\n4,5,6\n", "line 1 has '#DIV/0!'"),
        ("a,b,c,d\n" + rows(), "no x and y"),
        ("x,y,u,v\n" + rows()[:-8], "line 7 has 3 of 4"),
        ("x,y,u,v\n" + rows().replace("2.5", "oops", 1), "line 3 has 'oops'"),
        ("x,y,u,v\n" + rows().replace(".", ","), "more than 4 values"),
        ("x,y,u,v\n" + rows() + "0,0,9,9\n", "different values at x=0.0, y=0.0"),
        ("x,y,u\n" + "".join(f"{x},{y},1\n" for x, y in np.random.default_rng(0).random((200, 2))), "scattered"),
        (INSIGHT.replace("J=2", "J=2000000000") + rows(", ", [1] * 6), "truncated"),
        (DAVIS.replace("2 3", "64 64") + rows("\t"), "truncated"),
        (PIVLAB + rows(",", [1] * 6).rsplit("\n", 2)[0], "truncated"),
        (TECPLOT + "ZONE N=6, E=2, F=FEPOINT\n" + rows(" "), "finite-element"),
        ("x\0,\0y\0", "UTF-8"),
    ],
)
def test_refusals(text_file, refusal, text, cause):
    assert cause in refusal(text_file(text))


DANTEC = ">>*HEADER*<<\nFileID:DSExport.CSV\nVersion:2\nGridSize:{Width=3, Height=2}\n>>*DATA*<<\n"
STATUS = [0, 17, 0, 0, 1, 0]


def table(form, **columns):
    """POINTS as rows of `form`, which may use further columns."""
    return "".join(
        form.format(x=x, y=y, u=u, v=v, **{name: column[row] for name, column in columns.items()}) + "\n"
        for row, (x, y, u, v) in enumerate(POINTS)
    )


@pytest.mark.parametrize(
    "text",
    [
        DANTEC
        + "x (mm)[mm],y (mm)[mm],U[m/s],V[m/s],Status,y (mm)[mm],U pix[pix],V pix[pix],U[m/s],Status\n"
        + table("{x},{y},{u},{v},{s},{y},5,6,{u},{s}", s=STATUS),
        'VARIABLES="x" "y" "x (mm)[mm]" "y (mm)[mm]" "U[m/s]" "V[m/s]" "Status"\nZONE T="a" I=3 J=2 F=POINT\n'
        + table("1{x} 1{y} {x} {y} {u} {v} {s}", s=STATUS)
        + 'DATASETAUXDATA Common.UVar="5"\n',
        '# PIVlab\nTITLE = "frame"\nVARIABLES = "x [mm]", "y", "u", "v", "isNaN"\nZONE I=3, J=2, K=1, F=POINT, T="1"\n'
        + table("{x} {y} {u} {v} {s}", s=np.sign(STATUS)),
        "x [mm] y [mm] u [m/s] v [m/s] Vector type [-] simple shear [1/s]\n"
        + table("{x} {y} {u} {v} {s} 7", s=1 + np.sign(STATUS)),
        '#DaVis 10.2 2C vector field 4 2 3 "x [mm]";"y [mm]";"Vx [m/s]";"Vy [m/s]"\n'
        + table("{x};{y};{a};{b}", a=[1.5, 0, 3.5, 11.5, 0, 13.5], b=[1, 0, 1, 1, 0, 1]),
        "x [mm];y [mm];Velocity u [m/s];Velocity v [m/s];Velocity |V| [m/s];Vorticity w_z (dv/dx - du/dy) [1/s];"
        "|Vorticity| [1/s];isValid\n" + table("{x};{y};{u};{v};3;4;5;{s}", s=1 - np.sign(STATUS)),
    ],
    ids=["Dantec", "Dantec for Tecplot", "PIVlab for Tecplot", "PIVlab with blanks", "DaVis 10", "DaVis 10 table"],
)
def test_vendors_exports(text_file, text):
    field = read(text_file(text, "field.txt"))
    first, _ = choose_variables(field)
    assert_array_equal(field[first], [U[0], [np.nan] * 2, U[2]])
    assert (field.x.values.tolist(), field.x.units) == ([0, 1, 2], "mm")


def test_wide_brackets_in_a_header(text_file):
    text = "x （mm）［mm］,y （mm）［mm］,U［m/s］,V［m/s］,Status\n" + table("{x},{y},{u},{v},{s}", s=STATUS)
    assert_array_equal(read(text_file(text)).u, [U[0], [np.nan] * 2, U[2]])


def test_a_status_of_unknown_meaning_rejects_nothing(text_file):
    assert gaps(read(text_file("x,y,u,v,status\n" + rows(",", [1] * 6)))) == []


def test_pivlab_without_a_header_and_mostly_masked(text_file):
    with pytest.warns(FileWarning, match="PIVlab"):
        field = read(text_file(table("{x},{y},{a},{a},{s}", a=[1, 2, *["NaN"] * 4], s=[1, 1, 0, 0, 0, 0])))
    assert gaps(field) == np.flatnonzero(field.solid.values.T).tolist() == [2, 3, 4, 5]
