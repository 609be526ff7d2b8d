"""What `dnn`, `lstm` and the text models share: layers, text encoders and one training loop.

Networks are functions of a dict of named weights, so that a saved model is just those arrays.
"""
