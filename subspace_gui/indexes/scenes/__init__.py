"""The index that answers: where does this footage appear?"""
