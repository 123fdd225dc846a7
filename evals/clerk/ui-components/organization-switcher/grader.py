from cohortlab.grading import advisory, functional, judge, once

from .rig import ADA, nextjs

type_checks = functional(nextjs.type_check)
builds = functional(nextjs.build)


@once
def switcher(work):
    screen = nextjs.start(work).visit("/", ADA)
    assert "OrganizationSwitcher" in screen.mounted, screen
    return screen.mounted["OrganizationSwitcher"]


@functional
def picking_leads_to_the_teams_page(work):
    assert switcher(work).get("afterSelectOrganizationUrl") == "/teams/globex", switcher(work)


@functional
def creating_leads_to_the_teams_page(work):
    assert switcher(work).get("afterCreateOrganizationUrl") == "/teams/globex", switcher(work)


@functional
def there_is_no_personal_account(work):
    assert switcher(work).get("hidePersonal") is True, switcher(work)


uses_prebuilt_components = advisory(judge(rubric="prebuilt_components"))
