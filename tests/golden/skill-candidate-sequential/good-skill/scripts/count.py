import sys

with open(sys.argv[1], "rb") as stream:
    print(sum(1 for _ in stream), "lines")
