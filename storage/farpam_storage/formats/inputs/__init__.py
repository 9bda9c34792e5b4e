"""Opens an input of any format, and passes its parts from the parser to the conversion.

whole          reads paths, tables and lists to their end
files          reads a file or a posted body, from its start or from a cursor
messages       reads the messages of a broker, each as if it had come alone
pieces         converts the parts in turn, and looks ahead where one can be read in two ways
unused         finds the options that did nothing to an input
lookalikes     says what a file seems to be, when it cannot be read as its name says
memory         decides which files could take too much memory, and how much they may take
capped         reads such a file in a worker that has a cap on its memory
capped_child   what runs in that worker
"""
