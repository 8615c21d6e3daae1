import numpy as np

from tools.fault_campaign import plan_faults, press_with, run_campaign


def test_a_short_campaign_loses_nothing(job):
    rng = np.random.default_rng(0)
    faults = plan_faults(["lock_store", "kill_line", "kill_worker", "weak_flash", "kill_camera"], 4, rng)
    score = run_campaign(job, faults, press_with(faults, 0, rng), on_hosts=False)
    assert (score.failures, score.false_alarms) == ([], 0)
    assert min(score.reported_once, score.results) > 50
    assert [mm > 0 for mm in score.uninspected_mm.values()] == [False, False, False, True, True]
