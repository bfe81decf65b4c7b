from openclaw_memory.core.cache import SizedCache


def cache_of(**sizes):
    cache = SizedCache(len, small=640, large=1000)
    for key, size in sizes.items():
        cache.put(key, [0] * size)
    return cache


def test_a_stream_of_small_values_stays_within_its_budget_and_pushes_out_no_large_one():
    cache = cache_of(large=400, in_use=10)
    for n in range(500):
        cache.put(n, [0] * 10)
        assert cache.get("in_use")
    assert sum(map(len, cache.values())) == 400 + 640
    assert cache.get("large")
    assert cache.get(0) is None


def test_the_large_value_that_was_used_longest_ago_makes_room():
    cache = cache_of(a=400, b=400)
    cache.get("a")
    cache.put("c", [0] * 400)
    assert [bool(cache.get(key)) for key in "abc"] == [True, False, True]


def test_two_values_past_the_budget_are_kept_and_a_third_is_not():
    cache = cache_of(a=5000, b=5000, c=5000)
    assert [bool(cache.get(key)) for key in "abc"] == [False, True, True]


def test_a_value_that_has_grown_is_held_once():
    cache = cache_of(a=5)
    grown = cache.put("a", [0] * 50)
    assert cache.values() == [grown]
    assert cache.pop("a") is grown
    assert cache.get("a") is None
