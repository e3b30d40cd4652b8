from microgpt_tui.widgets.wording import loss_text


def test_a_loss_of_either_sign_takes_five_cells():
    losses = 2.3456, -0.0, -2.3456, -9.999, -45.67
    assert [loss_text(loss) for loss in losses] == ["2.346", "0.000", "−2.35", "−10.0", "−45.7"]


def test_a_large_negative_loss_keeps_its_digits():
    assert [loss_text(loss) for loss in (-150.2, -2345.6)] == [" −150", "−2346"]
