print(open('notes.txt').read())
