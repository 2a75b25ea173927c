"""The index that answers: where does this person appear?"""
