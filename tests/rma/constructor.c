/* A library that calls the program as it is loaded. */
void while_loading(void);

__attribute__((constructor)) static void call_program(void)
{
    while_loading();
}
