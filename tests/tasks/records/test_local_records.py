"""Records can be learned and extracted without a decoder."""

import json


def test_local_training_calls_no_decoder(cli, shop, forbid_decoders, tmp_path):
    (train, _), (dev, _) = shop("train"), shop("dev")
    forbid_decoders()
    model = tmp_path / "model"
    trained = cli("train", "records", "--train", train, "--dev", dev, "--trainer", "local", "-o", model)
    assert trained.status == 0, trained.err
    assert json.loads(cli("evaluate", dev, "-m", model, "--no-inference", "--json").out)["records"]["f1"] > 50
