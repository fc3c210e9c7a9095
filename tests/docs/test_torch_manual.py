import pages


def pytest_generate_tests(metafunc):
    chosen = [p for p in pages.PAGES if pages.needs(p, "torch") and not pages.needs(p, "paddle")]
    metafunc.parametrize("page", chosen, ids=lambda page: page.name)


def test_examples(page, tmp_path):
    pages.check(page, tmp_path)
