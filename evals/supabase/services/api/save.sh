#!/bin/bash
# A function may still be printing to the log. tar then ends with 1, and its archive is whole all the same.
tar --create --warning=no-file-changed state || [ $? = 1 ]
