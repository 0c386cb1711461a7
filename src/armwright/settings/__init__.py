"""What studies, teleoperation files and lab set-ups share: values for joints, and `--set`."""

__all__: list[str] = []
