"""Calls of about a microsecond. Each function calls only the one whose name is its own with the next digit."""
import sys
import time


def a3(): return sum(range(20))
def a2(): return a3()
def a1(): return a2()
def b2(): return sum(range(20))
def b1(): return b2()


def c3(n): return n + 1
def c2(n): return c3(n)
def c1(): return sum(map(c2, range(3)))


def d3(): return sum(range(10))
def d1(): return sum(d2())
def e3(): return sum(range(10))


def d2():
    for _ in range(2):
        yield d3()


def e2():
    for _ in range(2):
        yield e3()


def e1():
    for _ in e2():
        pass


while time.thread_time() < float(sys.argv[1]):
    for _ in range(1000):
        a1()
        b1()
        c1()
        d1()
        e1()
