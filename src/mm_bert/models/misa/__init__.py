"""MISA (Hazarika, Zimmermann and Poria, 2020)."""
