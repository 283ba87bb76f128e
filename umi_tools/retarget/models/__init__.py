"""Robots and hands, from umi's files or their makers' descriptions."""
