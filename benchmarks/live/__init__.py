"""The live views under load: python -m benchmarks.live"""
