"""Random jobnets on a real cluster, under random faults, judged by what the jobs themselves wrote.

A seed fixes the jobnets and the order of the faults, but not their timing. A failure may take some tries to see again.
"""
