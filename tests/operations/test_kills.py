from tests.operations.kills import VICTIMS, survive_kills


def test_no_kill_loses_an_acknowledged_write(tmp_path):
    kills, acknowledged = survive_kills(tmp_path, len(VICTIMS), seed=1)
    assert kills == dict.fromkeys(VICTIMS, 1)
    assert acknowledged > 0
