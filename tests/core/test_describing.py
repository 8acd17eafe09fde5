import json

import cohortfit as cf


def test_everything_registered_can_be_shown(cli):
    for entry in cf.catalogue():
        assert f"{entry['kind']} {entry['name']}" in cli("show", entry["name"]).out
        found = json.loads(cli("show", entry["name"], "--json").out)
        assert entry["kind"] in [each["kind"] for each in found]


def test_the_details_that_a_user_looks_for(cli):
    assert "pavlovian is fixed at 0" in cli("show", "gonogo.bias").out
    assert "keyPressed" in cli("show", "gonogo").out
    assert "prior_count" in cli("show", "rfx").out


def test_an_unknown_name_gets_the_nearest(cli):
    run = cli("show", "gonogo.bais")
    assert run.code == 2 and "Did you mean 'gonogo.bias'" in run.err
