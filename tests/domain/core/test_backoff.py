from itertools import islice

from paystate.domain.core.backoff import generate_backoff_delays, get_backoff_delay


def test_delay_doubles_up_to_maximum():
    assert list(islice(generate_backoff_delays(0.5, 3), 5)) == [0.5, 1, 2, 3, 3]
    assert get_backoff_delay(1_000_000, 0.5, 3) == 3
