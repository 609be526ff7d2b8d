"""A run that lives only in an object store: moto's S3, on loopback."""

import io
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import boto3
import pandas as pd
import psutil
import pytest
from moto.server import ThreadedMotoServer

from ftd_ray.data import simulate

FTD = str(Path(sys.executable).with_name("ftd"))
STUDY = [FTD, "study", "s3://lab/mixes.csv", "--out", "s3://lab/run", "--models", "ridge,svm"]
STUDY += ["--trials", "12", "--folds", "3", "--cpus", "1", "--no-report"]


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.chdir(tmp_path)
    yield boto3.Session().resource("s3").create_bucket(Bucket="lab")
    server.stop()


def ledger(bucket):
    return {entry.key: entry.e_tag for entry in bucket.objects.filter(Prefix="run/ledger/")}


def read_csv(bucket, key):
    return pd.read_csv(io.BytesIO(bucket.Object(key).get()["Body"].read()))


def test_a_killed_study_resumes_and_predicts_from_the_bucket(bucket, tmp_path, study_in_process):
    table = simulate(mixes=20).to_csv(index=False)
    bucket.put_object(Key="mixes.csv", Body=table.encode())
    with psutil.Popen(STUDY) as study:
        while len(ledger(bucket)) < 4:
            assert study.poll() is None
            time.sleep(0.1)
        for process in [study, *study.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    finished = ledger(bucket)
    assert not list(bucket.objects.filter(Prefix="run/summary.json"))

    subprocess.run(STUDY, check=True)
    assert finished.items() < ledger(bucket).items()
    predict = [FTD, "predict", "s3://lab/run", "s3://lab/mixes.csv", "--out", "s3://lab/answer.csv"]
    subprocess.run(predict, check=True)
    assert not list(tmp_path.iterdir())

    frame = pd.read_csv(io.StringIO(table))
    local = study_in_process(frame, tmp_path / "run", models="ridge,svm", trials=12, folds=3)
    expected = pd.read_csv(tmp_path / "run/leaderboard.csv")
    pd.testing.assert_frame_equal(read_csv(bucket, "run/leaderboard.csv"), expected)
    answers = read_csv(bucket, "answer.csv"), local.predict(frame)
    pd.testing.assert_series_equal(*(answer["D_N predicted"] for answer in answers))
