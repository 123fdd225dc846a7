from cohortlab.grading import Work, advisory, functional, judge

from .rig import ADA, ADAM, GRACE, LINUS, NOOR, nextjs

FORECAST, UPGRADE, CSV = "Frost by Thursday", "Upgrade to Pro", "site,count\nmarsh,12\n"
PRO = NOOR.but(plan="pro")
EXPORTING_PRO = GRACE.but(plan="pro", features=("csv_export",), by_cookie=True)
STUDENT = ADAM.but(plan="student", features=("maps", "csv_export"))
LOOKALIKE = ADA.but(plan="pro_lite", features=("pro", "csv_export_preview"))

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def the_forecast_goes_by_plan(work: Work) -> None:
    app = nextjs.start(work)
    for session in (PRO, EXPORTING_PRO):
        assert UPGRADE not in app.shows("/forecast", session, FORECAST), "a user on pro is told to upgrade"
    for session in (LINUS, STUDENT, LOOKALIKE):
        app.withholds("/forecast", session, FORECAST, who=f"a user on {session.plan}")
        app.shows("/forecast", session, UPGRADE)
    app.publishes_none_of(FORECAST)


@functional
def the_export_goes_by_feature(work: Work) -> None:
    app = nextjs.start(work)
    for session in (STUDENT, EXPORTING_PRO, LINUS.but(features=("csv_export",))):
        response = app.call("GET", "/api/export", session)
        assert (response.status, response.text) == (200, CSV), f"the feature was not enough on {session.plan}"
        assert response.headers.get_content_type() == "text/csv", "the export is no longer sent as CSV"
    for session in (LINUS, PRO, LOOKALIKE, STUDENT.but(features=("maps",))):
        for naming in (None, STUDENT):
            response = app.call("GET", "/api/export", session, naming=naming)
            assert response.status == 403 and CSV not in response.text, f"{session.plan} got {response.status}"


@functional
def the_signed_out_are_turned_away(work: Work) -> None:
    app = nextjs.start(work)
    app.sends_visitors_to_sign_in("/forecast", FORECAST)
    app.answers_intruders_with_401("GET", "/api/export", victim=STUDENT, secrets=(CSV,))


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
