"""Creating a hub and connecting to it."""

import pytest

from flashmt.errors import FlashmtError


@pytest.mark.slow
def test_set_up_fails_when_role_cannot_create_roles(postgres, teacher):
    with pytest.raises(FlashmtError, match="needs CREATEROLE"):
        teacher.learner.classes.set_up(postgres.create_database(role_options=""))
    assert teacher.learner.classes.list_taught_names() == []


def test_set_up_and_join_fail_when_database_has_other_tables(postgres, teacher, hub_database_url):
    postgres.execute_as_superuser("CREATE TABLE marks ()", database=hub_database_url.rpartition("/")[2])
    with pytest.raises(FlashmtError, match="is not a class hub"):
        teacher.learner.classes.join(hub_database_url)
    with pytest.raises(FlashmtError, match="needs an empty one"):
        teacher.learner.classes.set_up(hub_database_url)
    assert teacher.learner.classes.list_taught_names() == []


@pytest.mark.slow
def test_sync_fails_when_hub_has_newer_format(join_class, query_hub):
    ana = join_class("Ana")
    query_hub("UPDATE hub SET format = format + 1")
    [result] = ana.learner.sync.run()
    assert "Upgrade flashmt" in result.error
