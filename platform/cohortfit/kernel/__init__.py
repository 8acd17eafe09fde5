"""Compiles one trial of a model into a likelihood on SIMD lanes, a simulator and a tracer."""
