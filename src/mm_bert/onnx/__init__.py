"""Exports a model to ONNX, and runs the export."""
