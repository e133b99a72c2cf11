"""Estimators and fitted learners, to float64 ONNX. Only child processes import this."""
