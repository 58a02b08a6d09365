def probabilities(email):
    share = float(email.split()[0])
    return {"a": share, "b": 1 - share}
