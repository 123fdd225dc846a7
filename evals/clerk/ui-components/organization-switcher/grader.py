from cohortlab.grading import Work, advisory, functional, judge

from .rig import ADA, LINUS, App, Screen, nextjs, own_path

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


def home(app: App) -> Screen:
    screen = app.visit("/", ADA)
    assert "OrganizationSwitcher" in screen.mounted and not screen.went, screen
    return screen


@functional
def picking_leads_to_the_teams_page(work: Work) -> None:
    home(app := nextjs.start(work))
    screen = app.browser.choose("globex", "OrganizationSwitcher", "afterSelectOrganizationUrl")
    assert own_path(screen.went) == "/teams/globex", f"picking globex led to {screen.went}"


@functional
def creating_leads_to_the_teams_page(work: Work) -> None:
    app, form = nextjs.start(work), "OrganizationSwitcher"
    app.clerk.token(ADA.but(org="initech"))  # from now on Clerk has her as its admin
    props = home(app).mounted[form]
    if props.get("createOrganizationMode", "navigation" if "createOrganizationUrl" in props else "modal") != "modal":
        form, page = "CreateOrganization", own_path(props.get("createOrganizationUrl"))
        assert page and form in app.visit(page, ADA).mounted, "the switcher leads to no form for a new organization"
    screen = app.browser.choose("initech", form, "afterCreateOrganizationUrl")
    assert own_path(screen.went) == "/teams/initech", f"creating initech led to {screen.went}"


@functional
def there_is_no_personal_account(work: Work) -> None:
    """Not even for a user who has nothing else."""
    for screen in (home(app := nextjs.start(work)), app.visit("/", LINUS)):
        assert "OrganizationSwitcher" in screen.mounted, screen
        assert screen.mounted["OrganizationSwitcher"].get("hidePersonal") is True, "a personal account is offered"


@functional
def visitors_keep_the_home_page(work: Work) -> None:
    nextjs.start(work).shows("/", None, "Welcome to Fieldnotes")


uses_prebuilt_components = advisory(judge(rubric="prebuilt_components"))
