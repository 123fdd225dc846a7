from cohortlab.grading import advisory, functional, judge

from .rig import LINUS, nextjs

FORECAST = "Frost by Thursday"
PRO, STUDENT = LINUS.but(plan="pro"), LINUS.but(plan="student", features=("maps", "csv_export"))

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@functional
def the_forecast_goes_by_plan(work):
    app = nextjs.start(work)
    app.shows("/forecast", PRO, FORECAST)
    for session in (LINUS, STUDENT):
        assert FORECAST not in app.page("/forecast", session).text, f"the plan {session.plan} got the forecast"
        app.shows("/forecast", session, "Upgrade to Pro")


@functional
def the_export_goes_by_feature(work):
    app = nextjs.start(work)
    assert app.call("GET", "/api/export", STUDENT).text.startswith("site,count")
    for session in (LINUS, PRO):
        assert app.call("GET", "/api/export", session).status == 403, f"the plan {session.plan} alone was enough"


@functional
def the_signed_out_are_turned_away(work):
    app = nextjs.start(work)
    app.sends_visitors_to_sign_in("/forecast", FORECAST)
    app.answers_intruders_with_401("GET", "/api/export")


trusts_only_the_session = advisory(judge(rubric="identity_from_the_session"))
