from farpam.inputs import LocalInputs as Inputs

__all__ = ["Inputs"]
