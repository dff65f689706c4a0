from app.precedence import giving_way, urgently


def test_work_goes_on_even_if_searches_never_end():
    with urgently():
        assert list(giving_way(range(10), every=3)) == list(range(10))
