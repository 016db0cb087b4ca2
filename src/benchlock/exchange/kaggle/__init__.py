"""A suite of questions as one Kaggle Benchmarks task, which needs no Benchlock installed."""
