"""The built-in transformers, run in int8 by CTranslate2."""
