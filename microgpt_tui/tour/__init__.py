"""The guided tour and teachers' lessons: pages of data, played on the real debugger."""
