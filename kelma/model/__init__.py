"""The masked language model: loading, fast inference, calibration and adaptation."""
