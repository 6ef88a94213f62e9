"""A cache that can't be used is passed over."""

import os

import pytest

from kubesynth._runtime import folders
from tests.support.runtime import CACHE


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv(CACHE, raising=False)
    return tmp_path


def cache_is_kept():
    return not folders.cache_folder.__wrapped__().is_relative_to(folders.scratch_folder())


def test_the_cache_is_private_and_in_the_home(home):
    cache = folders.cache_folder.__wrapped__()
    assert cache.is_relative_to(home)
    assert {path.stat().st_mode & 0o777 for path in home.rglob("*")} == {0o700}


def test_a_cache_that_others_could_replace_is_not_used(home):
    home.chmod(0o777)
    assert not cache_is_kept()


def test_a_cache_with_a_folder_that_is_not_ours_to_write_is_not_used(home, monkeypatch):
    (folders.cache_folder.__wrapped__() / "cdktf/0.21.0").mkdir(parents=True)
    monkeypatch.setattr(os, "access", lambda path, _: path.name != "0.21.0")  # Root ignores modes.
    assert not cache_is_kept()


@pytest.mark.parametrize("variable", [("JSII_RUNTIME_PACKAGE_CACHE", "disabled"), ("HOME", "here")])
def test_no_cache_is_kept_when_it_is_disabled_or_there_is_no_home(home, monkeypatch, variable):
    monkeypatch.setenv(*variable)
    assert not cache_is_kept()
