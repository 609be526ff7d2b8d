"""The workbench's tables and guards, as plain forms."""

import io
import zipfile

import docx
import pandas as pd
import pytest

import ftd_ray
from ftd_ray.data import Folder, csv_bytes
from tests.report.test_lab_signing import letterhead
from tests.serving.forms import Page


def beams(**names):
    """Three beams of a sound mix, and three of one that fails."""
    rows = [
        (mix, f"B{beam}", cycles, round(2000 * (1 - loss * cycles / 300) ** 0.5) - beam)
        for mix, loss in {"<i>sound</i>": 0.1, "weak": 0.7}.items()
        for beam in (1, 2, 3)
        for cycles in range(0, 301, 25)
    ]
    columns = ["Mix", "Specimen", "Cycles", "Frequency (Hz)"]
    return pd.DataFrame(rows, columns=columns).rename(columns=names)


@pytest.fixture
def upload(workbench, request):
    def send(table, name=f"{request.node.originalname[:40]}.csv"):
        content = table if isinstance(table, bytes) else csv_bytes(table)
        return Page.open(workbench, "/upload", files={"file": (name, content)})

    return send


def tab(page, name):
    return Page.open(page.client, page.response.url.join(name))


def test_a_dropped_table_is_drawn_graded_and_reported(upload):
    read = upload(beams())
    assert not read.soup.select(".notice.error, .notice.question"), read.text(".notice")
    assert read.fields()["quantity.Frequency (Hz)"] == ["frequency"]
    assert {trace["name"] for trace in read.charts()[0]["data"]} == {
        "&lt;i&gt;sound&lt;/i&gt;",
        "weak",
    }
    entries = {"standard": "c666", "require": "DF >= 80", "fact": "Client=Roads Ltd"}
    graded = tab(read, "grade").send(entries)
    expected = ftd_ray.grade(beams(), standard="c666", require="DF >= 80")
    assert list(graded.rows()["durability_factor"]) == pytest.approx(
        list(expected["durability_factor"])
    )
    assert graded.text("#answer .badge").startswith("pass fail") and not graded.soup.select("i")
    assert b"Roads Ltd" in graded.download("Test report")
    assert zipfile.is_zipfile(io.BytesIO(graded.download("Test report in Word")))


def test_a_running_test_is_forecast_with_no_study(upload):
    found = tab(upload(beams().query("Cycles <= 150")), "forecast")
    assert found.rows()["Cycles"].max() == 300
    assert "very likely to fail" in found.text("#answer").lower()


def test_a_requirement_goes_from_the_grade_to_the_forecast(upload):
    table = beams().query("Cycles <= 150 or Mix == 'weak'")
    graded = tab(upload(table), "grade").send({"require": "DF >= 99"})
    found = tab(graded, graded.soup.select_one(".tabs a[href*=forecast]")["href"])
    assert found.fields()["require"] == ["DF >= 99"] and found.text("[aria-current]") == "Forecast"
    assert "sound" in found.charts()[0]["title"] and "Result" not in found.text("thead")


def test_a_report_that_is_refused_says_why(upload):
    graded = tab(upload(beams()), "grade").send({"standard": "c666", "fact": "Client: Roads Ltd"})
    link = graded.soup.select_one('a[aria-label="Download Test report"]')
    assert not link.has_attr("download")
    assert "NAME=VALUE" in tab(graded, link["href"]).text("#problem")


def test_the_grade_tab_selects_excludes_and_sets_the_report_on_a_letterhead(upload):
    assert "letterhead.docx" in upload(letterhead().content, "letterhead.docx").text()
    entries = {"standard": "c666", "require": "DF >= 80", "template": "letterhead.docx"}
    graded = tab(upload(beams()), "grade").send(entries | {"only": "weak", "exclude": "B2=fell"})
    assert graded.text("#answer .card p").startswith("1 mix, 2 ")
    assert "≥ 80" in graded.text(".remark") and "B3 has" in graded.text(".remark")
    report = docx.Document(io.BytesIO(graded.download("Test report in Word")))
    assert report.paragraphs[0].text == "Accredited" and b"fell" in graded.download("Test report")
    assert graded.send({"template": "../letterhead.docx"}).response.status_code == 422


def test_the_grade_tab_rounds_once_by_the_chosen_rule(upload):
    table = pd.DataFrame({"Mix": ["A", "B"], "Cycles": 28, "Scaling (kg/m2)": [1.34546, 0.7445]})
    graded = tab(upload(table), "grade").send({"standard": "en1338", "rounding": "half-even"})
    assert graded.text("#answer td.number").split()[:2] == ["1.345", "0.744"]


def test_the_api_selects_excludes_and_rounds(run_client):
    rows = beams().to_dict("records")
    asked = {"standard": "c666", "only": "weak", "exclude": "B2=fell", "rounding": "half-even"}
    (found,) = run_client.post("/grade", json={"rows": rows, **asked}).json()["rows"]
    expected = ftd_ray.grade(beams(), **asked).iloc[0]
    assert found["durability_factor"] == expected["durability_factor"] and "fell" in found["notes"]


def unknown_readings(seed):
    """A table that is graded only once the user has said what "Wert" is."""
    table = beams(**{"Frequency (Hz)": "Wert"})
    return table.assign(Wert=table["Wert"] + 300 * seed)


def settled(upload, name):
    read = upload(unknown_readings(0), name).send({"quantity.Wert": "frequency"})
    return tab(read, "grade").send({"standard": "c666", "require": "DF >= 80"})


def is_settled(page):
    graded = tab(page, "grade")
    return (graded.response.status_code, graded.fields()["require"]) == (200, ["DF >= 80"])


def test_settings_follow_a_corrected_file_and_an_edit_in_place(upload, folder):
    first, corrected = settled(upload, "fix.csv"), unknown_readings(0)
    corrected.loc[5, "Wert"] += 2
    again = upload(corrected, "fix.csv")
    assert again.text("h1") == "fix (2).csv" and "fix.csv" in again.text(".inherited")
    (folder / "fix.csv").write_bytes(csv_bytes(corrected))
    assert is_settled(again) and is_settled(first)


@pytest.mark.parametrize("way", ["beside", "deleted", "replaced"])
def test_another_table_of_the_same_name_is_only_offered_the_settings(upload, folder, way):
    page, name = settled(upload, f"{way}.csv"), f"{way}.csv"
    if way == "deleted":
        (folder / name).unlink()
    if way == "replaced":
        (folder / name).write_bytes(csv_bytes(unknown_readings(1)))
    page = tab(page, "./") if way == "replaced" else upload(unknown_readings(1), name)
    graded = tab(page, "grade")
    assert graded.response.status_code == 422 and graded.fields()["require"] == [""]
    assert is_settled(page.send({"use": "1"}, form="form.inherited"))


def test_a_link_on_another_site_changes_no_kept_entry(upload, workbench):
    page = settled(upload, "linked.csv")
    workbench.get("/tables/linked.csv/grade?require=F50", headers={"Sec-Fetch-Site": "cross-site"})
    assert is_settled(page)


def test_settings_from_an_earlier_release_still_hold(upload, folder):
    page = upload(unknown_readings(0), "released.csv")
    Folder(folder).write_json(".ftd/tables/released.csv.json", {"frequency": ["Wert"]})
    assert len(tab(page, "grade").rows()) == 2


def test_a_bad_cell_is_named_by_the_row_that_the_page_shows(upload, folder):
    read = upload(b"Mix,Cycles,RDME (%)\nA,0,100\nA,50,9o.5\nA,100,85\n", "typo.csv")
    assert read.text("tr:has(.marked) th") == "3"
    for page in (read, tab(read, "grade")):
        assert "Row 3," in page.text(".notice") and str(folder / "typo.csv") in page.text(".notice")


def test_a_guess_is_a_control_and_holds_on_every_tab(upload):
    read = upload(beams(**{"Frequency (Hz)": "Wert"}))
    assert tab(read, "grade").response.status_code == 422
    assert "--" not in tab(read, "grade").text("#problem")
    read = read.send({"quantity.Wert": "frequency"})
    assert len(tab(read, "grade").rows()) == 2
    read.send({"forget": "1"})
    assert tab(read, "grade").response.status_code == 422


def test_roles_and_units_can_be_changed_and_a_bad_setting_is_not_kept(upload):
    read = upload(ftd_ray.simulate("b", mixes=12))
    changes = {"role.W": "ignored", "role.MD": "category", "role.A": "target", "unit.C": "kg/m3"}
    changed = read.send(changes).fields()
    assert all(changed[name] == [value] for name, value in changes.items())
    assert changed["role.D_N"] == ["target"]
    assert "D_N" in tab(read, "study").text("form b") and "A" in tab(read, "study").text("form b")
    refused = tab(read, "./").send({"encoding": "no such"})
    assert "Encoding" in refused.text("#problem") and refused.fields()["encoding"] == ["no such"]
    assert tab(read, "./").fields() == changed


def test_a_finding_points_at_its_cell_and_its_button_settles_it(upload):
    table = pd.DataFrame(
        {"Mix": "A", "Cycles": range(0, 301, 50), "RDME (%)": [100, 98, 96, 55, 93, 91, 90]}
    )
    read = upload(table)
    assert read.text("td.marked") == "55"
    asked = tab(read, "grade")
    button = asked.soup.select_one("form[action=settle] button[name=value]")
    settled = asked.send({"value": button["value"]}, form="form[action=settle]")
    assert settled.response.url.path.endswith("/grade") and len(settled.rows()) == 1


def test_another_sheet_can_be_chosen(upload):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        beams().to_excel(writer, sheet_name="Frost", index=False)
        pd.DataFrame({"w/c": [0.4, 0.5], "Strength": [50, 40]}).to_excel(
            writer, sheet_name="Cubes", index=False
        )
    read = upload(book.getvalue(), "sheets.xlsx").send({"sheet": "Cubes"})
    assert "role.w/c" in read.fields()


def test_the_demo_and_the_templates_open(workbench, upload):
    demo = Page.open(workbench, "/demo", data={})
    assert "simulated" in demo.text(".notice").lower() and demo.charts()
    assert {
        cell.get_text() for cell in demo.soup.select("tr + tr [data-cell]:nth-last-child(4)")
    } == {
        "0",
        "1",
    }
    assert all("is simulated" in tab(demo, name).text(".notice") for name in ("grade", "forecast"))
    assert len(tab(demo, "next-tests").send({"require": "DF >= 80", "count": "3"}).rows()) == 3
    template = workbench.get("/templates/c666").content
    assert "no readings" in tab(upload(template, "blank.xlsx"), "grade").text("#problem")


def test_a_study_that_cannot_run_is_refused_on_its_form(workbench, folder):
    form = tab(Page.open(workbench, "/demo", data={}), "study")
    assert "Folds" in form.send({"folds": "1"}).text("#problem")
    assert "choose from the list" in form.send({"models": "my_module:Model"}).text("#problem")
    assert not (folder / ".ftd" / "studies").exists()


def test_runs_are_listed_with_their_verdicts(workbench):
    part = Page.open(workbench, "/").soup.select_one("[data-load]")["data-load"]
    assert "The ingredients" in workbench.get(part).text


@pytest.mark.parametrize(
    "name", ["../out.csv", "..\\out.csv", "/tmp/out.csv", ".ftd.csv", "a#?%.csv", "試験.csv"]
)
def test_an_upload_stays_in_the_folder(upload, folder, name):
    page = upload(beams(), name)
    assert (folder / page.text("h1")).is_file()
    assert [path.name for path in folder.parent.iterdir()] == [folder.name]


def test_an_upload_replaces_no_file(upload, folder):
    names = [upload(beams()[:rows], "same.csv").text("h1") for rows in (13, 26, 13)]
    assert names == ["same.csv", "same (2).csv", "same.csv"]
    assert len(pd.read_csv(folder / "same.csv")) == 13
    assert "is not a table" in upload(b"print(1)", "script.py").text(".notice")


@pytest.mark.parametrize(
    "path", ["/tables/%2e%2e/", "/runs/%2e%2e/", "/studies/%2e%2e/", "/runs/text/tables/%2e%2e"]
)
def test_only_listed_names_are_opened(workbench, path):
    assert workbench.get(path).status_code == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://site.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "site.example"},
    ],
)
def test_another_site_cannot_post(workbench, folder, headers):
    files = {"file": ("foreign.csv", b"a\n1\n")}
    assert workbench.post("/upload", files=files, headers=headers).status_code == 403
    assert workbench.post("/runs/text/predict", json={}, headers=headers).status_code == 403
    assert not (folder / "foreign.csv").exists()
